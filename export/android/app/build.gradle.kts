plugins {
    id("com.android.application")
}

android {
    namespace = "org.kerasasr.demo"
    compileSdk = 36

    defaultConfig {
        minSdk = 23
        targetSdk = 36
        versionCode = 1
        versionName = "1.0"
    }

    compileOptions {
        sourceCompatibility = JavaVersion.VERSION_11
        targetCompatibility = JavaVersion.VERSION_11
    }

    androidResources {
        // A compressed asset cannot be memory-mapped.
        noCompress += "tflite"
    }
}

dependencies {
    implementation(project(":keras-asr"))
}
